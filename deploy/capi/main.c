/* The program lies in the library, so that a package holds one copy of the code. */
int annflim_private_main(int argc, char** argv);

int main(int argc, char** argv) { return annflim_private_main(argc, argv); }
