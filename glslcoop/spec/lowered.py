"""The marks that lowering leaves in a module, by which reflection tells its work from the shader's own."""

from glslcoop.base.hints import Final

SUBGROUP_SIZE: Final = "glslcoop.subgroup_size="  # begins an `OpString`, if the module works at only one size
SCRATCH: Final = "glslcoop.scratch"  # the name of each shared variable that it adds
VIEW: Final = "glslcoop.view"  # that of each block that it lays over one of the shader's buffers
FIXED: Final = "glslcoop.fixed="  # begins an `OpString` with the ids of the constants that can no longer be changed
