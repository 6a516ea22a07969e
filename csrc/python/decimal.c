/* Columns of numbers as lines of text, with the same characters as Python's repr or "%.9g" gives.
   Python finds a float's digits with numbers of any length. For floats of everyday sizes 128 bits
   are enough, which is many times quicker, and the rest are left to Python. */
#include "binding.h"

#include "base/u128.h"

enum {
    LONGEST_CELL = 32,    /* with its separator or the end of its line */
    LEAST_EXPONENT = -85, /* of a quick float's last bit; a power of 5 then still fits 64 bits */
    DIGITS = 24           /* of any 64-bit number, in eights */
};

typedef struct {
    uint64_t digits;
    int exponent; /* of ten */
} decimal_number;

/* Returns the whole part of number / 2^shift, for a shift from 1 to 63. */
static uint64_t shifted_down(ps_u128 number, int shift, bool *is_whole) {
    *is_whole = !(number.low << (64 - shift));
    return number.high << (64 - shift) | number.low >> shift;
}

/* The power of ten that scales significand * 2^exponent to 18 or 19 digits before the point.
   78913 / 2^18 is log10(2). */
static int scaling_power(int exponent) {
    return 17 - (((exponent + 52) * 78913 + (16 << 18)) / (1 << 18) - 16);
}

/* Divides by an even unit, and rounds a half to even. */
static uint64_t rounded(uint64_t scaled, bool is_whole, uint64_t unit) {
    const uint64_t digits = scaled / unit, rest = scaled % unit;
    return digits + (rest > unit / 2 || (rest == unit / 2 && (!is_whole || digits % 2)));
}

/* Returns significand * 2^exponent to at most 17 significant digits, with no zeros at their end. */
static decimal_number rounded_decimal(uint64_t significand, int exponent, int precision,
                                      const uint64_t *fives) {
    const int power = scaling_power(exponent);
    bool is_whole;
    const uint64_t scaled =
        shifted_down(u128_product(4 * significand, fives[power]), 2 - exponent - power, &is_whole);
    const int dropped = (scaled < fives[18] << 18 ? 18 : 19) - precision;
    decimal_number number = {rounded(scaled, is_whole, fives[dropped] << dropped), dropped - power};
    for (; number.digits % 10 == 0; number.digits /= 10)
        number.exponent++;
    return number;
}

/* Of the shortest decimals that are read as significand * 2^exponent, returns the nearest. */
static decimal_number shortest_decimal(uint64_t significand, int exponent, const uint64_t *fives) {
    const int power = scaling_power(exponent), shift = 2 - exponent - power;
    /* Halfway to each neighbour. A reader rounds such a half to the even significand. */
    const uint64_t below = significand == UINT64_C(1) << 52 ? 1 : 2, middle = 4 * significand;
    const bool is_even = significand % 2 == 0;
    bool is_whole;
    uint64_t least = shifted_down(u128_product(middle - below, fives[power]), shift, &is_whole);
    least += !(is_whole && is_even);
    uint64_t most = shifted_down(u128_product(middle + 2, fives[power]), shift, &is_whole);
    most -= is_whole && !is_even;
    const uint64_t scaled = shifted_down(u128_product(middle, fives[power]), shift, &is_whole);

    uint64_t unit = 1;
    int dropped = 0;
    for (; most / 10000 * 10000 >= least; dropped += 4, unit *= 10000) {
        least = (least + 9999) / 10000;
        most /= 10000;
    }
    for (; most / 10 * 10 >= least; dropped++, unit *= 10) {
        least = (least + 9) / 10;
        most /= 10;
    }
    /* The bounds are at least ten apart, so a digit was dropped, and the unit is even. */
    const uint64_t digits = rounded(scaled, is_whole, unit);
    return (decimal_number){PS_MIN(PS_MAX(digits, least), most), dropped - power};
}

/* Returns the eight digits of a number below 10^8, a byte each, with the first in the lowest byte.
   The halves, and then the quarters, are divided side by side in one word. */
static uint64_t eight_digits(uint64_t number) {
    const uint64_t halves = number / 10000 | number % 10000 << 32,
                   hundreds = halves * 10486 >> 20 & UINT64_C(0x0000007F0000007F),
                   pairs = hundreds | (halves - 100 * hundreds) << 16,
                   tens = pairs * 103 >> 10 & UINT64_C(0x000F000F000F000F);
    return tens | (pairs - 10 * tens) << 8;
}

/* Writes a number's digits just before `end`, and returns their start. */
static char *digits_before(char *end, uint64_t number) {
    uint64_t digits;
    do {
        digits = eight_digits(number % 100000000);
        const uint64_t characters = digits | UINT64_C(0x3030303030303030);
        memcpy(end -= 8, &characters, 8);
    } while (number /= 100000000);
    digits |= UINT64_C(1) << 56; /* so that 0 keeps its last digit */
    return end + (ps_bit_width(digits & (0 - digits)) - 1) / 8;
}

/* Each of these writes at `out`, and returns the end of what it wrote. */

static char *write_text(char *out, const char *text, int length) {
    memcpy(out, text, (size_t)length);
    return out + length;
}

static char *write_whole(char *out, uint64_t number) {
    char buffer[DIGITS];
    const char *digits = digits_before(buffer + DIGITS, number);
    return write_text(out, digits, (int)(buffer + DIGITS - digits));
}

static char *write_decimal(char *out, decimal_number number, bool needs_point) {
    static const char zeros[] = "0.000000000000000000";
    char buffer[DIGITS];
    const char *digits = digits_before(buffer + DIGITS, number.digits);
    const int length = (int)(buffer + DIGITS - digits), before_point = length + number.exponent;
    if (before_point < -3) {
        *out++ = digits[0];
        if (length > 1)
            out = write_text(write_text(out, ".", 1), digits + 1, length - 1);
        return write_whole(write_text(out, "e-0", before_point > -9 ? 3 : 2),
                           (uint64_t)(1 - before_point));
    }
    if (before_point <= 0)
        return write_text(write_text(out, zeros, 2 - before_point), digits, length);
    if (number.exponent >= 0)
        return write_text(write_text(write_text(out, digits, length), zeros + 2, number.exponent),
                          ".0", needs_point ? 2 : 0);
    out = write_text(write_text(out, digits, before_point), ".", 1);
    return write_text(out, digits + before_point, length - before_point);
}

/* A column, and the significant digits of its floats, or 0 for the fewest that are exact. */
typedef struct {
    ps_column cells;
    int precision;
} text_column;

/* Returns NULL with an exception set if Python has no memory. */
static char *write_float(char *out, uint64_t bits, int precision, const uint64_t *fives) {
    const uint64_t size = bits & INT64_MAX, one = UINT64_C(1) << 52, significand = one | size % one;
    const int exponent = (int)(size >> 52) - 1075;
    /* A float that may have more digits before its point than the precision takes an exponent. */
    const int past_exponent = precision ? PS_MIN(3 * precision - 52, 0) : 0;
    if (size && (exponent < LEAST_EXPONENT || exponent >= past_exponent)) {
        char *text = PyOS_double_to_string(ps_double_of_bits(bits), precision ? 'g' : 'r',
                                           precision, precision ? 0 : Py_DTSF_ADD_DOT_0, NULL);
        out = text ? write_text(out, text, (int)strlen(text)) : NULL;
        PyMem_Free(text);
        return out;
    }
    const decimal_number number = !size ? (decimal_number){0, 0}
                                  : precision
                                      ? rounded_decimal(significand, exponent, precision, fives)
                                      : shortest_decimal(significand, exponent, fives);
    *out = '-';
    return write_decimal(out + (bits >> 63), number, !precision);
}

static char *write_cell(char *out, text_column column, size_t row, const uint64_t *fives) {
    const ps_column cells = column.cells;
    uint64_t bits;
    memcpy(&bits, (const char *)cells.data + (ptrdiff_t)row * cells.stride, sizeof bits);
    if (cells.type == PS_F64)
        return write_float(out, bits, column.precision, fives);
    const bool is_negative = cells.type == PS_I64 && bits >> 63;
    *out = '-';
    return write_whole(out + is_negative, is_negative ? 0 - bits : bits);
}

static char *write_lines(char *out, const text_column *columns, size_t width, size_t count,
                         char separator, bool returns_carriage) {
    uint64_t fives[28] = {1};
    for (size_t i = 1; i < sizeof fives / sizeof *fives; i++)
        fives[i] = 5 * fives[i - 1];
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < width; i++) {
            if (!(out = write_cell(out, columns[i], row, fives)))
                return NULL;
            *out++ = separator;
        }
        out = returns_carriage ? write_text(out - 1, "\r\n", 2) : write_text(out - 1, "\n", 1);
    }
    return out;
}

static bool as_text_column(PyObject *pair, size_t count, text_column *column) {
    PyObject *array;
    if (!PyArg_ParseTuple(pair, "Oi", &array, &column->precision) ||
        !as_column(array, count, &column->cells))
        return false;
    if (ps_type_size(column->cells.type) == 8 && column->precision >= 0 && column->precision <= 17)
        return true;
    PyErr_SetString(PyExc_TypeError, "expected 64-bit numbers, and a precision from 0 to 17");
    return false;
}

/* (rows, a tuple of (column, precision), separator, whether a line ends as on Windows) */
static PyObject *number_lines(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *pairs, *result = NULL;
    Py_ssize_t rows;
    char separator, *text = NULL;
    int returns_carriage;
    if (!PyArg_ParseTuple(args, "nO!cp", &rows, &PyTuple_Type, &pairs, &separator,
                          &returns_carriage))
        return NULL;
    const size_t count = (size_t)rows, width = (size_t)PyTuple_Size(pairs);
    if (!width)
        return PyErr_Format(PyExc_ValueError, "expected one or more columns");
    text_column *columns = PyMem_Calloc(width, sizeof *columns);
    if (!columns)
        return PyErr_NoMemory();
    for (size_t i = 0; i < width; i++)
        if (!as_text_column(PyTuple_GetItem(pairs, (Py_ssize_t)i), count, columns + i))
            goto done;
    if (count >= PY_SSIZE_T_MAX / LONGEST_CELL / width ||
        !(text = PyMem_Malloc(count * width * LONGEST_CELL))) {
        PyErr_NoMemory();
        goto done;
    }
    const char *end = write_lines(text, columns, width, count, separator, returns_carriage);
    result = end ? PyBytes_FromStringAndSize(text, end - text) : NULL;
done:
    PyMem_Free(text);
    PyMem_Free(columns);
    return result;
}

PyMethodDef decimal_functions[] = {
    {"number_lines", number_lines, METH_VARARGS, NULL},
    {0},
};
