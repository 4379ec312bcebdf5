/* The rounding modes that conversions take as an argument. */
#pragma once

typedef enum cudaRoundMode {
  cudaRoundNearest,
  cudaRoundZero,
  cudaRoundPosInf,
  cudaRoundMinInf
} cudaRoundMode;
