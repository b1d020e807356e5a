#include "burn.h"

BURNER(NAME, 0.05)
