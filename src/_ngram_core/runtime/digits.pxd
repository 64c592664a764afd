# Numbers as text and back. The C library's functions are slower, and depend on the locale.

from libc.math cimport INFINITY, NAN, fabs, isnan, pow, rint
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from _ngram_core.runtime.bits cimport load64


cdef enum:
    # The longest text of a number.
    NUMBER_BYTES = 32
    # The bit that turns an ASCII capital into its small letter.
    LOWER_CASE = 32


cdef extern from *:
    """
    static const double ngram_powers_of_ten[] = {
        1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    """
    const double POWERS_OF_TEN "ngram_powers_of_ten"[16]


cdef inline double power_of_ten(int exponent) noexcept nogil:
    return POWERS_OF_TEN[exponent] if exponent < 16 else pow(10, exponent)


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - c'0') < 10


cdef inline size_t put_integer(uint8_t* out, uint64_t number) noexcept nogil:
    cdef size_t i, length = 1
    cdef uint64_t rest = number // 10
    while rest:
        length += 1
        rest //= 10
    for i in range(length):
        out[length - 1 - i] = c'0' + number % 10
        number //= 10
    return length


cdef inline size_t put_float(uint8_t* out, float value) noexcept nogil:
    """Write a number below 1e9 in size, with the 7 to 9 digits that read back as the same."""
    cdef double size = fabs(value), scaled
    cdef int i, places = 6 + (size < 1) + (size < 0.1) + (size < 0.01) + (size < 0.001)
    cdef size_t length = value < 0
    while True:
        scaled = rint(size * power_of_ten(places))
        if <float>(scaled / power_of_ten(places)) == size or places == 15:
            break
        places += 1
    cdef uint64_t whole = <uint64_t>size
    cdef uint64_t fraction = <uint64_t>(scaled - whole * power_of_ten(places))
    out[0] = c'-'
    length += put_integer(out + length, whole)
    if not fraction:
        return length
    out[length] = c'.'
    for i in range(places):
        out[length + places - i] = c'0' + fraction % 10
        fraction //= 10
    length += places + 1
    while out[length - 1] == c'0':
        length -= 1
    return length


cdef inline double parse_short(const uint8_t* text, size_t length) noexcept nogil:
    """Nearly every number in an ARPA file is -d.d with up to 8 decimals; give NaN for any other."""
    if not (3 < length < 12 and text[0] == c'-' and is_digit(text[1]) and text[2] == c'.'):
        return NAN
    # The decimals as a byte each, with zeros in front.
    cdef uint64_t digits = (load64(text + 3) ^ 0x3030303030303030ULL) << (8 * (11 - length))
    # A byte above 9 has a bit in its upper half, or gets one when 6 is added.
    if (digits | (digits + 0x0606060606060606ULL)) & 0xF0F0F0F0F0F0F0F0ULL:
        return NAN
    # Join neighbours into numbers of two digits, then of four, and at last of eight.
    digits = (10 * digits + (digits >> 8)) & 0x00FF00FF00FF00FFULL
    digits = (100 * digits + (digits >> 16)) & 0x0000FFFF0000FFFFULL
    cdef double scale = POWERS_OF_TEN[length - 3]
    return -((text[1] - c'0') * scale + <uint32_t>(10000 * digits + (digits >> 32))) / scale


cdef inline bint starts_with_inf(const uint8_t* text) noexcept nogil:
    return (
        (text[0] | LOWER_CASE) == c'i'
        and (text[1] | LOWER_CASE) == c'n'
        and (text[2] | LOWER_CASE) == c'f'
    )


cdef inline double parse_number(const uint8_t* text, size_t length) noexcept nogil:
    """Return NaN for anything but a decimal number or an infinity. It may read 8 bytes too far."""
    cdef double value = parse_short(text, length)
    if not isnan(value):
        return value
    cdef const uint8_t* end = text + length
    cdef double sign = -1 if text[0] == c'-' else 1
    cdef uint64_t mantissa = 0
    cdef long long scale = 0, exponent = 0
    cdef bint after_point = False, any_digit = False, negative
    text += text[0] == c'-' or text[0] == c'+'
    if end - text in (3, 8) and starts_with_inf(text):
        return sign * INFINITY
    while text < end:
        if is_digit(text[0]):
            any_digit = True
            if mantissa < 1000000000000000000ULL:
                mantissa = 10 * mantissa + (text[0] - c'0')
                scale -= after_point
            else:
                scale += not after_point
        elif text[0] == c'.' and not after_point:
            after_point = True
        else:
            break
        text += 1
    if end - text > 1 and (text[0] | LOWER_CASE) == c'e':
        negative = text[1] == c'-'
        text += 1 + (end - text > 2 and (negative or text[1] == c'+'))
        while text < end and is_digit(text[0]):
            exponent = min(10 * exponent + text[0] - c'0', 9999)
            text += 1
        scale += -exponent if negative else exponent
    if text != end or not any_digit:
        return NAN
    value = mantissa
    if mantissa:
        value = value / power_of_ten(-scale) if scale < 0 else value * power_of_ten(scale)
    return sign * value
