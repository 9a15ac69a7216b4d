// SPDX-License-Identifier: MIT
//
// Copies files to its output a page at a time, as Go's bufio reads them. It is linked statically,
// so nothing can be preloaded into it.
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    static char buffer[1 << 16];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    for (int i = 1; i < argc; ++i) {
        char page[4096];
        ssize_t count = -1;
        const int file = open(argv[i], O_RDONLY);
        while (file >= 0 && (count = read(file, page, sizeof page)) > 0)
            fwrite(page, 1, count, stdout);
        if (count < 0) {
            perror(argv[i]);
            return 1;
        }
        close(file);
    }
    return 0;
}
