from typing import final

@final
class WordEncoder: ...
