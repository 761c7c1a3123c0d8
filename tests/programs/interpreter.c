/* Loads the program of its first argument privately, as an interpreter loads a module, and runs it. */
#include <dlfcn.h>

int main(int count, char **words) {
    int (*run)(int, char **) = dlsym(dlopen(words[1], RTLD_NOW | RTLD_LOCAL), "main");
    return run(count - 1, words + 1);
}
