from typing import Any, final

import numpy as np

PATH_ITEM: np.dtype[Any]

@final
class PrefixTree: ...
