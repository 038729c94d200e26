"""What ``lock``, ``flags`` and ``apply`` give for projects of less usual shapes."""

KEY = 0x5EC7E7A1
REMAINDER = "unsigned rest(unsigned x, unsigned k) { return x % k; }\n"
MAIN = f"""unsigned rest(unsigned, unsigned); volatile unsigned s;
int main(void) {{ for (unsigned i = 0; i < 9000; i++) s += rest(i * 777777, {KEY}); return 0; }}
"""
CMAKE = """cmake_minimum_required(VERSION 3.21)
project(p C)
set(CMAKE_UNITY_BUILD ON)
add_library(rest STATIC rest.c)
install(TARGETS rest)
add_executable(check main.c)
target_link_libraries(check rest)
enable_testing()
add_test(NAME check COMMAND check)
"""


def test_a_static_library_in_a_unity_build(box):
    for name, text in (("rest.c", REMAINDER), ("main.c", MAIN), ("CMakeLists.txt", CMAKE)):
        box.write(name, text)
    box.run("cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release", CC="smartcc")
    box.run("ninja -C build")
    assert box.json("smartcc tune --json")["adopted"]
    assert "ninja -C" in box.run("smartcc apply").stdout
    box.run("ninja -C build")
    box.run("smartcc lock")
    (counts,) = box.folder.glob("smartcc.profiles/*/*.gcda")
    assert KEY.to_bytes(4, "little") not in counts.read_bytes()
    said = box.run("smartcc flags --format cmake", check=False)
    assert "unity build" in said.stdout + said.stderr
