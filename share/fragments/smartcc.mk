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
smartcc_fits = $(if $(findstring <@COMPILER@>,<$(call smartcc_label,$1)>),yes)
# make expands GPATH once it has read every file.
GPATH += $(eval smartcc_CC := $(call smartcc_fits,$(CC)))$(eval smartcc_CXX := $(call smartcc_fits,$(CXX)))

smartcc_compiles = $(filter %.o %.lo,$@)$(filter file,$(origin smartcc_link.$(@F)))
smartcc_first = $(abspath $(firstword $(filter %.c %.cc %.cpp %.cxx %.C,$^)))
smartcc_source = $(if $(smartcc_compiles),$(patsubst $(smartcc_top)/%,%,$(smartcc_first)))
smartcc_links = $(filter %.o %.a %.lo %.la,$^)
smartcc_flags = $(smartcc_unit.$(smartcc_source)) \
  $(or $(smartcc_link.$(@F)),$(if $(smartcc_links),$(smartcc_other_links)))
smartcc_warning = $(if $(smartcc_warned),,$(eval smartcc_warned := yes)$(warning \
  smartcc.mk is for @COMPILER@; building stock))
smartcc_for = $(if $(strip $2),$(if $(smartcc_$1),$2,$(if $(smartcc_source),$(smartcc_warning))))

%: private override CC += $(call smartcc_for,CC,$(smartcc_flags))
%: private override CXX += $(call smartcc_for,CXX,$(smartcc_flags))
%: private override CFLAGS += $(if $(smartcc_CC),$(smartcc_level.$(smartcc_source)))
%: private override CXXFLAGS += $(if $(smartcc_CXX),$(smartcc_level.$(smartcc_source)))
endif
endif
