#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_buffer_reference_uvec2 : require
#include "check.glsl"

layout(buffer_reference) buffer Node;
struct Links { Node ends[2]; bool used; };
layout(buffer_reference, std430) buffer Node { Node next; int value; Links links; layout(row_major) mat2 m; };
layout(buffer_reference, buffer_reference_align = 4) buffer Word { int value; };
layout(buffer_reference, scalar, buffer_reference_align = 2) buffer Halves { uint16_t first; u16vec3 rest; };
layout(push_constant) uniform Push { Node heap; };
layout(binding = 1) buffer Kept { Links links; } kept;

Node advance(inout Node node) { Node was = node; node = node.next; return was; }
void bump(inout int x) { ++x; }

void checks() {
    for (int i = 0; i < 3; ++i) { heap[i].next = heap + (i + 1) % 3; heap[i].value = i * 10; }
    Node node = heap;
    advance(node).value += 1;
    CHECK(heap.value == 1 && node.value == 10);
    node.value = (node = node.next).value + 1;
    CHECK(heap.next.value == 21 && node.value == 20);
    bump(advance(node).next.value);
    CHECK(heap.value == 2 && node - heap == 0 && heap - heap.next.next == -2);

    heap.links = Links(Node[](heap[2], heap[1]), true);
    kept.links = heap.links;
    CHECK(kept.links.used && kept.links.ends[node.value - 1].value == 21);
    CHECK((node.value == 2 ? node.next : node).value == 21);

    heap.m[1].yx = vec2(3, 4);
    Word word = Word(heap) + 10;
    CHECK(intBitsToFloat(word[1].value) == 4 && intBitsToFloat((word + 3u).value) == 3);
    word -= 8;
    int8_t back = int8_t(-2);
    CHECK(word.value == 2 && uint64_t(word + back) == uint64_t(heap) && Word(uvec2(word)).value == 2);
    CHECK(atomicAdd(word.value, 5) == 2 && heap.value == 7);

    Halves halves = Halves(uint64_t(heap) + 1026ul);
    halves.rest.zx = u16vec2(1, 2);
    CHECK(Word(heap)[257].value == 2 && Word(heap)[258].value == 1);
}
