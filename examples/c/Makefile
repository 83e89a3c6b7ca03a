example: Main.c softmax.o
	$(CC) Main.c softmax.o -o $@

%.o: %.tile
	tilec $< --target sm_90a,cpu -o $@ --depfile $*.d

-include softmax.d
