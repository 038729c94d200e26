"""The ways in which a unit's floating-point results can depend on how it is optimised.

Some operations round differently in the compiler than at run time: most of libm, gcc's complex
products and quotients, and LLVM's `fmuladd`. They are safe where each level folds them, or none.
"""


def _of_each_type(names: str) -> frozenset[str]:
    suffixes = ("", "f", "l", "q", "f32", "f64", "f128", "f32x", "f64x")
    return frozenset(name + suffix for name in names.split() for suffix in suffixes)


POWERS = _of_each_type("pow powi cpow")  # one constant is enough to turn these into other code
INEXACT_MATHS = POWERS | _of_each_type(
    """
    cbrt hypot exp exp2 exp10 pow10 expm1 log log2 log10 log1p erf erfc tgamma lgamma gamma
    sin cos sincos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh j0 j1 jn y0 y1 yn
    sinpi cospi tanpi asinpi acospi atanpi atan2pi cabs carg cexp cexpi clog clog10 csqrt
    csin ccos ctan casin cacos catan csinh ccosh ctanh casinh cacosh catanh
    """
)
EXACT_MATHS = _of_each_type(
    """
    sqrt fabs fma fmod fmin fmax fdim floor ceil round roundeven trunc rint nearbyint lround llround
    lrint llrint copysign ldexp scalbn scalbln logb ilogb frexp modf remainder remquo drem
    nextafter nexttoward significand creal cimag conj cproj
    """
)


def plain_name(callee: str) -> str:
    if callee.startswith("llvm."):
        return callee.split(".")[1]
    name = callee.removeprefix("__builtin_").strip("_").partition(".")[0]
    return name.removesuffix("_finite").removesuffix("_chk").removesuffix("_r")
