from typing import final

_C_API: object

@final
class Owner: ...
