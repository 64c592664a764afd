from typing import final

@final
class Rewriter: ...
