#version 460
// flags: --discard-is-terminate
// expect: OpTerminateInvocation
// expect-not: Demote
void main() { if (gl_FragCoord.x > 1.0) discard; }
