/* Written by `python -m tools.coefficients.softmax`. These values decide result bits. */
#pragma once

/* (2^f - 1) / f, for |f| <= 1/2; error 9.3e-08. */
ISO_TABLE float SOFTMAX_EXP_F32[] = {0x1.62e42ap-1F, 0x1.ebf9c2p-3F, 0x1.c6b6dap-5F, 0x1.3ce8b2p-7F,
                                     0x1.5bd97cp-10F};

/* (e^r - 1 - r) / r^2, for |r| <= ln(2) / 2; error 4.3e-18. */
ISO_TERMS double SOFTMAX_EXP_F64[] = {
    0x1.000000000000bp-1,  0x1.5555555555513p-3,  0x1.55555555500a5p-5,  0x1.1111111121b2bp-7,
    0x1.6c16c18584483p-10, 0x1.a01a014a28b25p-13, 0x1.a01996fd515acp-16, 0x1.71dedfce3ab46p-19,
    0x1.28afe3dcfcb26p-22, 0x1.adeb889c79d0fp-26};

/* (2 atanh(s) / s - 2) / z, for z = s^2 <= 0.0295; error 8.2e-10. */
ISO_TABLE float SOFTMAX_LOG_F32[] = {0x1.55557ap-1F, 0x1.995ec2p-2F, 0x1.31e404p-2F};

/* (2 atanh(s) / s - 2) / z, for z = s^2 <= 0.0295; error 1.3e-18. */
ISO_TERMS double SOFTMAX_LOG_F64[] = {
    0x1.5555555555595p-1, 0x1.999999997f17ap-2, 0x1.249249429136fp-2, 0x1.c71c518cb1433p-3,
    0x1.746657f2526d8p-3, 0x1.399f3a093535fp-3, 0x1.2f1e9a5bac327p-3};
