# Writes OUTPUT, a source file whose function NAME returns the bytes of INPUT.
file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
file(WRITE ${OUTPUT} "#include <string_view>
namespace annflim::embedded {
std::string_view ${NAME}() {
  static const char bytes[] = \"${bytes}\";
  return {bytes, sizeof(bytes) - 1};
}
}
")
