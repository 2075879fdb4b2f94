from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from captiond.decoder.scoring.scorer import Scorer

class BeamKernel:
    def __init__(
        self,
        width: int,
        end: int,
        margin: float,
        scorer: Scorer | None,
        largest_bonus: float,
        history: Iterable[int],
    ) -> None: ...
    def advance(
        self, logits: NDArray[np.float32], rows: NDArray[np.intp], allowed: NDArray[np.uint8]
    ) -> list[tuple[int, int, float, float]]: ...
