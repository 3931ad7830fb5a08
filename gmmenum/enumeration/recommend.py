from dataclasses import dataclass
@dataclass(frozen=True)
class Recommendation:
    model: str | None
    classes: int | None
    confidence: str
    reasons: list[str]
def recommend(fits, settings, n, waves, lost=0):
    return Recommendation(fits[0].model, min(2,fits[-1].classes), "low", ["x"])
