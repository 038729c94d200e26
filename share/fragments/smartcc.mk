# Written by `smartcc flags`. It needs GNU make, @FOLDER@ beside it, and no smartcc:
#
#   make -f Makefile -f smartcc.mk
#
# The options go into CC and CXX, and the level into CFLAGS and CXXFLAGS, for each target.
ifndef smartcc_files
smartcc_here := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))
smartcc_top := $(abspath $(smartcc_here)/@TOP@)
smartcc_files := $(abspath $(smartcc_here)/@FOLDER@)
smartcc_self := $(abspath $(lastword $(MAKEFILE_LIST)))

@ROWS@

# A Makefile may hand CC to any number of shells, so no quoting would keep these signs as text.
smartcc_hash := \#
smartcc_signs := $$ ` " ' \ ( ) ; & | < > * ? [ ] { } % : $(smartcc_hash)
smartcc_paths := $(smartcc_self) $(smartcc_top)
ifneq ($(words $(smartcc_paths))$(strip $(foreach s,$(smartcc_signs),$(findstring $s,$(smartcc_paths)))),2)
$(warning smartcc.mk: the folder's path has a space or a sign of the shell's; building stock)
else
# A make that this one starts reads this file too, but before the Makefile that names the compiler.
export MAKEFILES := $(sort $(MAKEFILES) $(smartcc_self))
smartcc_label = $(shell echo __clang_major__ __clang_minor__ __clang_patchlevel__ \
  __GNUC__ __GNUC_MINOR__ __GNUC_PATCHLEVEL__ | $1 -E -P -x c - 2>/dev/null | awk 'NF \
  { print $$1 ~ /clang/ ? "gcc " $$4 "." $$5 "." $$6 : "clang " $$1 "." $$2 "." $$3 }')
# A compiler is "own", or a version such as clang-19 that gets the portable profile, or nothing.
smartcc_version = $(word 1,$1)-$(word 1,$(subst ., ,$(word 2,$1)))
smartcc_is_own = $(and $(findstring <@COMPILER@>,<$1>),$(filter @MACHINE@-%,$(shell $2 -dumpmachine)))
smartcc_kind = $(if $(smartcc_is_own),own,$(if \
  $(smartcc_any.unit.$(smartcc_version)),$(smartcc_version)))
# A build for debugging, for size or with instrumentation stays stock.
smartcc_is_special = $(filter -O0 -Og -Os -Oz,$(lastword $(filter -O%,$1)))$(filter \
  --coverage -fprofile-% -fcs-profile% -fauto-profile% -fsanitize=%,$1)
# One version cannot link another's LTO objects.
smartcc_is_mixed = $(and $(smartcc_has_both),$(if \
  $(findstring <$(smartcc_label_CC)>,<$(smartcc_label_CXX)>),,yes))
# gcc's LTO runs make, which must not read this file and ask again.
smartcc_can_link = $(if $(smartcc_any.link.$2),$(shell echo 'int main() { return 0; }' | \
  MAKEFILES= MAKEFLAGS= $1 $(smartcc_any.link.$2) -x c - -o /dev/null 2>/dev/null && echo yes))
smartcc_ask = $(eval smartcc_$1 := $(if $(smartcc_is_mixed)$(call smartcc_is_special,$($1) \
  $($2) $(CPPFLAGS)),,$(call smartcc_kind,$(smartcc_label_$1),$($1))))$(eval \
  smartcc_lto_$1 := $(call smartcc_can_link,$($1),$(smartcc_$1)))
# make expands GPATH once it has read every file.
GPATH += $(foreach c,CC CXX,$(eval smartcc_label_$c := $(call smartcc_label,$($c))))
GPATH += $(call smartcc_ask,CC,CFLAGS)$(call smartcc_ask,CXX,CXXFLAGS)

smartcc_compiles = $(filter %.o %.lo,$@)$(filter file,$(origin smartcc_link.$(@F)))
smartcc_first = $(abspath $(firstword $(filter %.c %.cc %.cpp %.cxx %.C,$^)))
smartcc_source = $(if $(smartcc_compiles),$(patsubst $(smartcc_top)/%,%,$(smartcc_first)))
smartcc_links = $(filter %.o %.a %.lo %.la,$^)
smartcc_flags = $(smartcc_unit.$(smartcc_source)) \
  $(or $(smartcc_link.$(@F)),$(if $(smartcc_links),$(smartcc_other_links)))
smartcc_warning = $(if $(smartcc_warned),,$(eval smartcc_warned := yes)$(warning \
  smartcc.mk is for an optimised build by one supported gcc or clang; building stock))
smartcc_family = $(word 1,$(subst -, ,$(smartcc_$1)))
smartcc_is_portable = $(filter $(smartcc_source),$(smartcc_any.units.$(smartcc_family)))
smartcc_lto = $(if $(and $(smartcc_is_portable),$(filter $(smartcc_source),$(smartcc_any.with_lto))), \
  $(smartcc_any.lto.$(smartcc_$1))) $(if $(filter $(@F),$(smartcc_any.links.$(smartcc_family))), \
  $(smartcc_any.link.$(smartcc_$1)),$(if $(smartcc_links),-fno-lto))
smartcc_portable = $(if $(smartcc_is_portable),$(smartcc_any.unit.$(smartcc_$1))) \
  $(if $(smartcc_lto_$1),$(smartcc_lto))
smartcc_for = $(strip $(if $(filter own,$(smartcc_$1)),$(smartcc_flags),$(if $(smartcc_$1), \
  $(smartcc_portable),$(if $(smartcc_unit.$(smartcc_source)),$(smartcc_warning)))))
smartcc_level_for = $(if $(filter own,$(smartcc_$1)),$(smartcc_level.$(smartcc_source)),$(if \
  $(smartcc_is_portable),-O3))

%: private override CC += $(call smartcc_for,CC)
%: private override CXX += $(call smartcc_for,CXX)
%: private override CFLAGS += $(call smartcc_level_for,CC)
%: private override CXXFLAGS += $(call smartcc_level_for,CXX)
endif
endif
