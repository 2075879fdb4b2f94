import numpy as np
from numpy.typing import NDArray

def first_frames(gains: NDArray[np.float32]) -> list[int]: ...
