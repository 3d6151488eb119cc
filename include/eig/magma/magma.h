/* MAGMA's older header name. */
#pragma once

#include "magma_v2.h"
