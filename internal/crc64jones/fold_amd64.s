//go:build !purego

#include "textflag.h"

// Moves a lane onward by the multipliers in X8, and adds the data found there.
#define FOLD_LANE(lane, offset) \
	MOVO      lane, X9         \
	MOVOU     offset(SI), X10  \
	PCLMULQDQ $0x00, X8, lane  \
	PCLMULQDQ $0x11, X8, X9    \
	PXOR      X10, lane        \
	PXOR      X9, lane

// The same for four lanes at once. Truth table 0x96 is a three-way exclusive or.
#define FOLD_FOUR_LANES(lanes, offset) \
	VPCLMULQDQ $0x11, Z8, lanes, Z9    \
	VPCLMULQDQ $0x00, Z8, lanes, lanes \
	VPTERNLOGQ $0x96, offset(SI), Z9, lanes

// func foldNarrow(window *[128]byte, crc uint64, by *multipliers, data []byte)
TEXT ·foldNarrow(SB), NOSPLIT, $0-48
	MOVQ window+0(FP), DI
	MOVQ crc+8(FP), BX
	MOVQ by+16(FP), AX
	MOVQ data_base+24(FP), SI
	MOVQ data_len+32(FP), CX

	MOVOU 0(SI), X0
	MOVOU 16(SI), X1
	MOVOU 32(SI), X2
	MOVOU 48(SI), X3
	MOVOU 64(SI), X4
	MOVOU 80(SI), X5
	MOVOU 96(SI), X6
	MOVOU 112(SI), X7
	MOVOU (AX), X8
	MOVQ  BX, X9
	PXOR  X9, X0

next:
	ADDQ $128, SI
	SUBQ $128, CX
	JLE  done
	FOLD_LANE(X0, 0)
	FOLD_LANE(X1, 16)
	FOLD_LANE(X2, 32)
	FOLD_LANE(X3, 48)
	FOLD_LANE(X4, 64)
	FOLD_LANE(X5, 80)
	FOLD_LANE(X6, 96)
	FOLD_LANE(X7, 112)
	JMP  next

done:
	MOVOU X0, 0(DI)
	MOVOU X1, 16(DI)
	MOVOU X2, 32(DI)
	MOVOU X3, 48(DI)
	MOVOU X4, 64(DI)
	MOVOU X5, 80(DI)
	MOVOU X6, 96(DI)
	MOVOU X7, 112(DI)
	RET

// func foldWide(window *[256]byte, crc uint64, by *multipliers, data []byte)
TEXT ·foldWide(SB), NOSPLIT, $0-48
	MOVQ window+0(FP), DI
	MOVQ crc+8(FP), BX
	MOVQ by+16(FP), AX
	MOVQ data_base+24(FP), SI
	MOVQ data_len+32(FP), CX

	VMOVDQU64 0(SI), Z0
	VMOVDQU64 64(SI), Z1
	VMOVDQU64 128(SI), Z2
	VMOVDQU64 192(SI), Z3
	VBROADCASTI32X4 (AX), Z8
	VMOVQ     BX, X9
	VPXORQ    Z9, Z0, Z0

next:
	ADDQ $256, SI
	SUBQ $256, CX
	JLE  done
	FOLD_FOUR_LANES(Z0, 0)
	FOLD_FOUR_LANES(Z1, 64)
	FOLD_FOUR_LANES(Z2, 128)
	FOLD_FOUR_LANES(Z3, 192)
	JMP  next

done:
	VMOVDQU64 Z0, 0(DI)
	VMOVDQU64 Z1, 64(DI)
	VMOVDQU64 Z2, 128(DI)
	VMOVDQU64 Z3, 192(DI)
	VZEROUPPER
	RET
