/* Read by the C compiler before mypyc's runtime, which imports `importlib` and `os.path` for the sake of five names.
 * `glslcoop/system.py` has those too, and loads in a tenth of the time.
 */
#include <Python.h>

static inline PyObject *import_lightly(const char *name) {
    int is_slow = strncmp(name, "importlib.", strlen("importlib.")) == 0 || strcmp(name, "os.path") == 0;
    return PyImport_ImportModule(is_slow ? "glslcoop.system" : name);
}

#define PyImport_ImportModule import_lightly
