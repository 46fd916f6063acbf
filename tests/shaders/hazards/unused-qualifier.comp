#version 460
shared struct Tile { float values[4]; }; // warning: unused-qualifier
shared struct Row { float values[4]; } row;
struct Plain { int count; };
Tile tile;
void main() { tile.values[0] = row.values[0] = 1.0; }
