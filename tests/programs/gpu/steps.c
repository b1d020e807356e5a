/* A library for steps.py, which opens it privately, as Python does its extensions. */
#include "device.h"

void start(void) { open_device(); }
void launch(void) { LAUNCH(0, WIDE, 3 * LONG); }
float result(void) {
  float value;
  FETCH(&value, 1);
  return value;
}
