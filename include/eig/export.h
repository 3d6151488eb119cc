/* Marks what the shared library exports. */
#pragma once

#define EIGMG_EXPORT __attribute__((visibility("default")))
