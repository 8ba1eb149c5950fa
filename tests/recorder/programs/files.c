/* Uses files in several ways, with known numbers of bytes. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static char buffer[1000];

/* The other end takes 20 ms to write. */
__attribute__((noinline)) static long read_slowly(void) {
    mkfifo("slow", 0600);
    if (fork() == 0) {
        const int end = open("slow", O_WRONLY);
        usleep(20000);
        _exit(write(end, buffer, 7) != 7);
    }
    const int end = open("slow", O_RDONLY);
    const long count = read(end, buffer, sizeof buffer);
    wait(NULL);
    return count;
}

int main(void) {
    long bytes = 0;
    const int plain = open("plain", O_RDWR | O_CREAT, 0640);
    for (int i = 0; i < 100; ++i) bytes += write(plain, buffer, sizeof buffer);
    bytes += pread(plain, buffer, 300, 0) + fsync(plain);
    bytes += read_slowly();

    /* The descriptor stands for another file from here on, and then for none. */
    const int other = creat("other", 0600);
    dup2(other, plain);
    bytes += write(plain, buffer, 11);
    close(plain);
    int ends[2];
    bytes += pipe(ends) + write(ends[1], buffer, 5) + read(ends[0], buffer, 5);

    const int source = open("source", O_RDWR | O_CREAT, 0600), copy = creat("copy", 0600);
    bytes += pwrite(source, buffer, 1000, 0) + copy_file_range(source, NULL, copy, NULL, 500, 0);
    /* Neither of these goes through close(). */
    syscall(SYS_close, source);
    closedir(fdopendir(open(".", O_RDONLY)));
    syscall(SYS_close, copy);
    bytes += pipe(ends) + write(ends[1], buffer, 5) + read(ends[0], buffer, 5);

    /* The C library writes the rest of this one as the process ends. */
    FILE* text = fopen("text", "w");
    for (int i = 0; i < 1000; ++i) fprintf(text, "%9d\n", i);
    printf("%ld\n", bytes);
    return 0;
}
