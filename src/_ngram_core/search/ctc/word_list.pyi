from typing import Any, final

from numpy.typing import NDArray

from _ngram_core.search.ctc.symbol_tables import SymbolMap

@final
class WordList:
    def __init__(self, symbols: SymbolMap, trie: NDArray[Any]) -> None: ...
