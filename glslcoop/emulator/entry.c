/* The library that Vulkan's loader opens. It starts Python, unless the program already has one, and hands over. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fenv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define PYTHON(result, name) ((result(*)())dlsym(RTLD_DEFAULT, name))
typedef uint64_t word;

word (*glslcoop_call)(int command, word *arguments); /* set by loader.py */
static int (*is_running)(void);

/* The program may flush subnormals or trap on NaNs, and destructors may call after its Python has ended. */
static word call(int command, word *arguments) {
    if (!is_running()) return 0;
    fenv_t environment;
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);
    word result = glslcoop_call(command, arguments);
    fesetenv(&environment);
    return result;
}

/* A command has up to eleven arguments, each in a word. */
#define PARAMETERS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k
#define DEFINE(n) static word enter##n(PARAMETERS) { return call(0##n, (word[]){a, b, c, d, e, f, g, h, i, j, k}); }
#define LIST(n) enter##n,
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SIXTY_FOUR(X, n) \
    EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) \
    EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define ALL(X) SIXTY_FOUR(X, 0) SIXTY_FOUR(X, 1) SIXTY_FOUR(X, 2) SIXTY_FOUR(X, 3)
ALL(DEFINE)
word (*glslcoop_entries[])(PARAMETERS) = {ALL(LIST)};

static void start(void) {
    const char *library = getenv("GLSLCOOP_LIBPYTHON"), *code = getenv("GLSLCOOP_START");
    if (!library || !code) return;
    /* Extension modules look for Python's functions in the global scope. */
    if (!PYTHON(int, "Py_IsInitialized") && !dlopen(library, RTLD_NOW | RTLD_GLOBAL)) {
        fprintf(stderr, "glslcoop: the emulator needs Python as a shared library, and cannot open `%s`\n", library);
        return;
    }
    is_running = PYTHON(int, "Py_IsInitialized");
    if (!is_running()) {
        void *(*decode)(const char *, size_t *) = dlsym(RTLD_DEFAULT, "Py_DecodeLocale");
        void (*set_program)(void *) = dlsym(RTLD_DEFAULT, "Py_SetProgramName");
        void (*initialize)(int) = dlsym(RTLD_DEFAULT, "Py_InitializeEx");
        set_program(decode(getenv("GLSLCOOP_PYTHON"), NULL));
        initialize(0); /* signals stay the program's */
        PYTHON(void *, "PyEval_SaveThread")();
    }
    int (*run)(const char *, void *) = dlsym(RTLD_DEFAULT, "PyRun_SimpleStringFlags");
    void (*release)(int) = dlsym(RTLD_DEFAULT, "PyGILState_Release");
    int state = PYTHON(int, "PyGILState_Ensure")();
    run(code, NULL);
    release(state);
}

int32_t vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version) {
    fenv_t environment;
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);
    if (!glslcoop_call) start();
    fesetenv(&environment);
    if (*version > 5) *version = 5;
    return glslcoop_call ? 0 : -9; /* VK_ERROR_INCOMPATIBLE_DRIVER */
}

/* The first two commands in loader.py's list are these. */
word vk_icdGetInstanceProcAddr(PARAMETERS) { return enter000(a, b, c, d, e, f, g, h, i, j, k); }
word vk_icdGetPhysicalDeviceProcAddr(PARAMETERS) { return enter001(a, b, c, d, e, f, g, h, i, j, k); }
