#define SIDE 40
