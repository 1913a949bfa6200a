/* Loading happens once in a process, so each trial is a child of its own. */
#pragma once

#include "standin/faults.h"

#include <isobit/isobit.h>

enum outcome { SURVIVED, WRONG, NOT_REACHED = 3 };

static const iso_device cpu = {ISO_CPU, 0};
static const iso_device device = {ISO_HIP, 1};

/* Ends the process unless the condition holds. */
void expect(bool condition, const char *text);
#define EXPECT(condition) expect(condition, #condition)

int in_child(int (*body)(void));

void try_unfit_installations(void);
