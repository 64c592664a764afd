from typing import final

@final
class PhraseCheck: ...
