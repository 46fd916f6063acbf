#version 460
#if 0
# #endif // warning: taken as `#endif`
#if 1
##else // error: only one `#`
#endif
void main() {}
