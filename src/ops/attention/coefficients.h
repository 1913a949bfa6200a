/* Written by `python -m tools.coefficients.attention`. These values decide result bits. */
#pragma once

/* (2^f - 1) / f, for |f| <= 1/2; error 1.0e-04. */
ISO_TABLE float ATTENTION_EXP2[] = {0x1.62f5fap-1F, 0x1.f00c4cp-3F, 0x1.c2a254p-5F};
