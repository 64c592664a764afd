/* Surviving an exception on a thread that a C program started. Every module begins with this.

   Python keeps a state for such a thread only while it holds the GIL, and the exception goes with
   that state. The functions further up still return their error code, and each adds its line to the
   traceback. From Python 3.12, doing so without an exception crashes. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define PyTraceBack_Here(frame) ((void)(PyErr_Occurred() && PyTraceBack_Here(frame)))
