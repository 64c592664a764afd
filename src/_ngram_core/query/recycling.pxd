# A step's result that only its model still holds is filled in again, as `zip` does with its tuple.

from cpython.float cimport PyFloat_FromDouble
from cpython.object cimport PyObject
from cpython.tuple cimport PyTuple_GET_ITEM
from cpython.version cimport PY_VERSION_HEX


cdef extern from "Python.h":
    ctypedef struct PyFloatObject:
        double ob_fval
    Py_ssize_t Py_REFCNT(PyObject* item)


cdef inline bint is_unshared(item) noexcept:
    return item is not None and Py_REFCNT(<PyObject*>item) == 1


cdef inline bint is_unshared_pair(pair) noexcept:
    # From Python 3.14 a tuple remembers its hash.
    return (
        PY_VERSION_HEX < 0x030E0000
        and is_unshared(pair)
        and Py_REFCNT(PyTuple_GET_ITEM(pair, 0)) + Py_REFCNT(PyTuple_GET_ITEM(pair, 1)) == 2
    )


cdef inline object new_float():
    return PyFloat_FromDouble(0)


cdef inline double* value_of(PyObject* number) noexcept:
    return &(<PyFloatObject*>number).ob_fval
