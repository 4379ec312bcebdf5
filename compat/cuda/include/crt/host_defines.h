/* Some programs name this file directly. */
#pragma once

#include "../host_defines.h"
