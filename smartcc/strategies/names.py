"""The strategies' names, and the compiler that each is for."""

from smartcc.toolchain.compiler import CLANG, GCC

AUTO = "auto"
OWN = (AUTO, "ga", "bn", "random")
HYBRID = tuple(f"H.{how}{scope}{feeding}" for how in "DC" for scope in "HF" for feeding in "BC")
SEQUENCES = (*HYBRID, "ML.DH", "ML.DF", "ML.CH", "ML.CF", "IC.GA.10", "IC.GA.50", "IC.Best10")
FLAGS = ("cobayn.static", "cobayn.dynamic", "cobayn.hybrid", "ric", "iid", "markov", "regression")
STRATEGIES = (*OWN, *SEQUENCES, *FLAGS)
FAMILY = dict.fromkeys(SEQUENCES, CLANG) | dict.fromkeys(FLAGS, GCC)
TRAINING = ("ga", "IC.GA.10", "IC.GA.50", "ric")

PREDICTED, FIXED = "predicted", "fixed"
# Table 5's compilation orders: kernels before applications, the reverse, or by name.
ORDERED = tuple(
    f"{name}.{order}" for name in HYBRID for order in (("PC", "CP") if name[-1] == "B" else ("A",))
)
EVALUATED = (PREDICTED, FIXED, *STRATEGIES, *ORDERED)
