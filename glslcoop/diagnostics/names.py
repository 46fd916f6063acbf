"""The names of all diagnostics. docs/diagnostics.md gives the meaning of each."""

from glslcoop.base.hints import Final

WARNING_NAMES: Final = frozenset(
    """
    alignment analysis-limit attribute block-layout bounds compatibility derivative divergence empty-case extension
    flexible-dimensions format full-subgroups interface interpolation mesh-outputs missing-return narrow-product
    nonuniform payload portability readonly resource tensor-reset uninitialised unknown-warning unused-payload
    unused-qualifier update-after-bind varying-argument vector-format version writeonly zero-stride
    """.split()
)

# What only the sanitizer and `costs` warn of, as a kernel runs. Their pages give the meaning of each.
FINDING_NAMES: Final = frozenset(
    "bank-conflict coherence layout nonfinite overflow race subgroup-size uncoalesced undefined unwritten".split()
)

# An error is named for the kind of mistake. No name here is also a warning's, and a released one keeps its meaning.
ERROR_NAMES: Final = frozenset(
    """
    unreadable syntax literal directive version-directive conditional include macro-definition macro-call
    error-directive
    missing-extension unknown-extension language-version target-version unknown-stage wrong-stage not-in-vulkan conflict
    unknown-name unknown-member swizzle redeclaration reserved-name not-a-value not-a-type not-a-function
    type-mismatch operand-type constructor argument-count argument-type ambiguous-call invalid-argument invalid-index
    not-constant not-readable not-writable
    invalid-type type-argument array-size initializer qualifier precision layout-qualifier missing-layout block-offset
    location transform-feedback specialization builtin-declaration function-declaration execution-mode missing-mode
    misplaced switch return
    missing-entry-point undefined-function recursion
    stages interface-mismatch mode-mismatch resource-mismatch payload-mismatch name-mismatch
    limit too-many-errors unsupported lowering device invalid-input internal
    """.split()
)


def warning_flag(name: str) -> str:
    """`-WNAME` for a warning, even one that is given as an error. Nothing for an error, which has no switch."""
    return f"-W{name}" if name and name not in ERROR_NAMES else ""
