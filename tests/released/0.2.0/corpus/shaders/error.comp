#version 450
void main() {
    int x = missing; // error: missing
}
