/* Read by the C compiler before each module that says `# acyclic`: see "The compiled build" in docs/architecture.md.
 *
 * Those modules' objects are most of a compilation's memory. Here they lose the garbage collector's header and its
 * bookkeeping. mypyc's own `acyclic` attribute would do that too, but it still frees long chains of objects through
 * CPython's "trashcan", which writes to the missing header.
 */
#include <Python.h>
#include <CPy.h>

#ifndef Py_GIL_DISABLED

#undef Py_TPFLAGS_HAVE_GC
#define Py_TPFLAGS_HAVE_GC 0
#define PyObject_GC_Track(object)
#define PyObject_GC_UnTrack(object)

/* Freeing a chain by recursion could overflow the stack, so an object that lies too deep waits for the outermost. */
#define DEEPEST_FREEING 50

typedef struct Dying {
    PyObject_HEAD
    struct Dying *next; /* in place of mypyc's table of methods, which is no longer needed */
} Dying;

static int freeing_depth;
static Dying *waiting;

static inline bool begin_freeing(Dying *object) {
    if (freeing_depth == DEEPEST_FREEING) {
        object->next = waiting;
        waiting = object;
        return false;
    }
    freeing_depth++;
    return true;
}

static inline void end_freeing(void) {
    while (freeing_depth == 1 && waiting) {
        PyObject *object = (PyObject *)waiting;
        waiting = waiting->next;
        Py_TYPE(object)->tp_dealloc(object);
    }
    freeing_depth--;
}

#undef CPy_TRASHCAN_BEGIN
#undef CPy_TRASHCAN_END
#define CPy_TRASHCAN_BEGIN(object, dealloc) if (begin_freeing((Dying *)object)) {
#define CPy_TRASHCAN_END(object) end_freeing(); }

#endif
