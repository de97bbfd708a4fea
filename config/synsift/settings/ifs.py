"""The `[ifs]` table."""

from typing import Annotated, Literal

from msgspec import Meta

from synsift.settings.section import Section

MeasureName = Literal[
    "atanassov_hamming", "atanassov_hamming_norm", "atanassov_euclidean", "atanassov_euclidean_norm",
    "szmidt_kacprzyk_hamming", "szmidt_kacprzyk_hamming_norm",
    "szmidt_kacprzyk_euclidean", "szmidt_kacprzyk_euclidean_norm",
    "grzegorzewski_hamming", "grzegorzewski_hamming_norm",
    "grzegorzewski_euclidean", "grzegorzewski_euclidean_norm",
    "yang_chiclana_hamming", "yang_chiclana_hamming_norm",
    "yang_chiclana_euclidean", "yang_chiclana_euclidean_norm",
    "wang_xin_1", "wang_xin_2", "vlachos_sergiadis",
    "chen", "hong_kim", "hung_yang_w2", "li_cheng", "liang_shi_e", "deng_n6", "liang_shi_s",
    "park_kwun_lim", "liu", "deng_l5", "zhang_fu", "chen_cheng_lan",
    "mitchell", "julian_hung_lin", "deng_f5", "deng_f6", "deng_f7",
    "hung_yang_hausdorff_l", "hung_yang_hausdorff_e", "hung_yang_hausdorff_c",
    "hung_yang_lp_l", "hung_yang_lp_e", "hung_yang_lp_c",
    "hung_yang_jdiv_l", "hung_yang_jdiv_e", "hung_yang_jdiv_c",
    "hung_yang_w1", "hung_yang_pk1", "hung_yang_pk2", "hung_yang_pk3", "hung_yang_new2",
    "ye_cosine", "hwang_yang", "song_wang_lei_xue", "muthukumar_krishnan",
    "iancu_s1", "iancu_s1c", "iancu_s5", "iancu_s5c", "iancu_s2", "iancu_s6",
    "iancu_s2_prime", "iancu_s6_prime",
]  # fmt: skip

# JSON cannot hold infinity, so the top of lambda's range stands for it.
INFINITE_LAMBDA = 1e6


class IfsSettings(Section, frozen=True):
    """The intuitionistic fuzzy pattern matcher."""

    measure: Annotated[
        MeasureName, Meta(description="The distance or similarity between a message and a class's pattern.")
    ] = "ye_cosine"
    r: Annotated[float, Meta(description="The largest membership.", gt=0, le=1)] = 0.1
    r_star: Annotated[float, Meta(description="The largest non-membership.", gt=0, le=1)] = 1.0
    weights: Annotated[
        Literal["uniform", "learned"],
        Meta(description="Let all features count alike, or learn the weights that best part the classes."),
    ] = "uniform"
    search: Annotated[
        bool,
        Meta(description="Choose r, r_star and the measure's parameters by validation on the training mail."),
    ] = False
    p: Annotated[float, Meta(description="The order of the measures that have one.", ge=1, le=20)] = 2.0
    alpha: Annotated[float, Meta(description="The order of the hung_yang_jdiv measures.", ge=1, le=20)] = 6.0
    lam: Annotated[
        float,
        Meta(
            description="The Frank t-norm of the iancu measures: 0 is the minimum, 1 the product, "
            "and 1000000 stands for infinity.",
            ge=0,
            le=INFINITE_LAMBDA,
        ),
    ] = 1.0
    u: Annotated[float, Meta(description="The power of the membership gap in deng_f6.", gt=0, le=20)] = 1.0
    v: Annotated[float, Meta(description="The power of the non-membership gap in deng_f6.", gt=0, le=20)] = (
        1.0
    )
    abc: Annotated[
        tuple[Annotated[float, Meta(ge=-1e6, le=1e6)], ...],
        Meta(description="The coefficients a, b and c of chen, hong_kim and liu. If empty, their own."),
    ] = ()

    def __post_init__(self) -> None:
        if not self.abc:
            return
        if len(self.abc) != 3:
            raise ValueError("abc takes three numbers, or none")
        a, b, c = self.abc
        if self.measure == "chen" and not (a >= c >= 0 >= b and a > b):
            raise ValueError("chen needs an abc with a >= c >= 0 >= b and a > b")
        if self.measure in ("hong_kim", "liu") and (min(self.abc) < 0 or not any(self.abc)):
            raise ValueError(f"{self.measure} needs an abc of 0 or more each, and not all 0")
