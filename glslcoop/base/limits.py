"""How large a shader may be. Each limit is far above real use, and passing it is a clear error."""

from glslcoop.base.hints import Final

MAX_ERRORS: Final = 200

MAX_FILE_LENGTH: Final = 16_000_000  # characters; offsets must fit 32 bits
MAX_INCLUDE_DEPTH: Final = 100
MAX_INCLUDES: Final = 10_000  # `#include` lines obeyed in one compilation
MAX_TOKENS: Final = 2_000_000  # after preprocessing
MAX_TOKEN_LENGTH: Final = 1024  # of a name, a number, or what `##` makes

MAX_MACRO_DEPTH: Final = 10_000  # macros that use macros
MAX_MACRO_ARGUMENT_DEPTH: Final = 100  # macro calls in the arguments of macro calls
MAX_MACRO_TOKENS: Final = 500_000  # copied by all the macro uses of one compilation
MAX_CONDITION_DEPTH: Final = 200  # parentheses and unary operators in an `#if`

# Levels of the syntax tree. Chains of left-associative operators and of `else if` count as one, so the passes must walk
# those in loops. They may recurse on all else, which then fits Python's 1,000 frames and a worker thread's C stack.
MAX_NESTING: Final = 150

MAX_TYPE_DEPTH: Final = 64  # arrays and structs within each other
MAX_EXPANDED_ELEMENTS: Final = 100_000  # in all: compared by `==` on arrays or structs, or copied between layouts
MAX_OVERLOADS: Final = 1000  # of one name

MAX_KEPT_BYTES: Final = 48 << 20  # kept from one compilation for the next; passing it is no error

# SPIR-V's own limits.
MAX_CONTROL_DEPTH: Final = 850  # branches and loops, each `else if` too; 1,023, less room for `?:`, `&&` and `||`
MAX_PARAMETERS: Final = 255
MAX_MEMBERS: Final = 16_383  # of a struct, and cases of a switch
MAX_CONSTITUENTS: Final = 65_532  # of one constructor or initializer list
MAX_GLOBALS: Final = 65_000
MAX_BLOCK_BYTES: Final = 0xFFFFFFFF
