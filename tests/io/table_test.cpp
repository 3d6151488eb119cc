// Tables of text, as people and programs save them.
#include <map>

#include "io/reading.hpp"
#include "support/data.hpp"

namespace eig::test {
namespace {

Columns read_table(const std::string& content, const TableOptions& options) {
  const Scratch scratch;
  const fs::path path = scratch.write("a", content);
  const auto read = [&](Index memory) {
    const HostArray<Z> a = read_matrix<Z>(*open_matrix(path, budget_of(memory, scratch), options));
    // The triangle that was not chosen may hold anything.
    for (Index j = 0; options.triangle && j < a.columns(); ++j) {
      for (Index i = 0; i < a.rows(); ++i) {
        if (options.triangle == Triangle::lower ? i < j : i > j) a(i, j) = 0;
      }
    }
    return entries(a);
  };
  Columns found = read(1 << 20);
  CHECK(read(0) == found);
  return found;
}

void check_refused_with(const TableOptions& options, const std::string& content, const std::string& cause) {
  std::string message;
  try {
    read_hermitian<Z>(*open_matrix(Scratch().write("a", content), std::make_shared<FileBudget>(), options),
                      options.triangle);
  } catch (const Error& error) {
    message = error.what();
  }
  CAPTURE(content, cause, message);
  CHECK(message.find(cause) != std::string::npos);
}

TEST_CASE("every spelling of a table gives the same matrix") {
  for (const std::string& content : {
           "4 -1.5\n-1.5 300"s,
           gzipped("4.000000000000000000e+00 -1.5e+00\n-1.5D0 3.0e+02\n"),
           "# a header, 2 2\n\n  4\t-1.5 # first\n\n  -1.5\t300\n# a footer\n"s,
           "\xEF\xBB\xBF\x34,-1.5\r\n-1.5,300\r\n,\r\n"s,
           "4, -1.5,\r-1.5, +300,\r"s,
           "\"4\",\"-1.5\"\n\"-1.5\",\"300\"\n"s,
           "sep=;\n4;-1,5\n-1,500;300\n"s,
           "4\t-1,5\n-1,5\t3,0E+02\n"s,
           "4,\"-1,5\"\n\"-1,5\",300\n"s,
           "Stiffness of beam 7,\nx one,x two\n4,-1.5\n-1.5,300\n"s,
           ",0,1\n0,4,-1.5\n1,-1.5,300\n"s,
           "\"\",\"V1\",\"V2\"\n\"1\",4,-1.5\n\"2\",-1.5,300\n"s,
           "site,s,p\ns,4,-1.5\np,-1.5,300\n"s,
           "s p\ns 4 -1.5\np -1.5 300\n"s,
           "\"V1\" \"V2\"\n\"1\" 4 -1.5\n\"2\" -1.5 300\n"s,
           "\"New York\" \"San Jose\"\n\"New York\" 4 -1.5\n\"San Jose\" -1.5 300\n"s,
           "% MATLAB 2 2\n4 -1.5\n-1.5 300\n"s,
           "Table 1\n4,-1.5\n-1.5,300\n"s,
           "Version 1.5\n4;-1,5\n-1,5;300\n"s,
           "Table 1\nG1 4 -1.5\nG2 -1.5 300\n"s,
           "Beam,,\n,,\n,\"a,b\",c;d\n\"a,b\",4,-1.5\nc;d,-1.5,300\n"s,
           "\tItem 1\tItem 2\nItem 1\t4\t-1.5\nItem 2\t-1.5\t300\n"s,
           "year,2021,2019\n2021,4,-1.5\n2019,-1.5,300\n"s,
           "0,1\n4,-1.5\n-1.5,300\n"s,
           "0,4,-1.5\n1,-1.5,300\n"s,
           ",EU,NA\nEU,4,-1.5\nNA,-1.5,300\n"s,
           ",GDP,INF\nGDP,4,-1.5\nINF,-1.5,300\n"s,
           ",H,H\nH,4,-1.5\nH,-1.5,300\n"s,
           ",a,b\n0.5,4,-1.5\n0.7,-1.5,300\n"s,
           "\"(0,5]\",4,-1.5\n\"(5,9]\",-1.5,300\n"s,
           "\t\t4\t\t-1.5\n\t\t-1.5\t300\t\n"s,
           "4\t-1.5\n-1.5 300\n"s,
           "\"  4.0\",\" -1.5\"\n\" -1.5\",\"300.0 \"\n"s,
           "4,\u22121.5\n\u22121.5,300\n"s,
           "4.000\t-1.500\n-1.500\t300.000\n"s,
       }) {
    CAPTURE(content);
    CHECK(read_content(content) == Columns{4, -1.5, -1.5, 300});
  }
  for (const char* content :
       {" (1.0e+00+0.0e+00j)  (2.0e+00-1.0e+00j)\n (2.0e+00+1.0e+00j)  (4+-0j)\n", "1,2-i\n2+1i,4\n",
        "(1,0) (2,-1)\n(2,1) (4,0)\n", "(1,0),(2,-1)\n(2,1),(4,0)\n",
        "( 1.0E+00 , 0.0 ) ( 2.0, -1.0)\n(2.0, 1.0) (4, 0)\n", "1 + 0im\t2 - 1im\n2 + 1im\t4 + 0im\n",
        "1 + 0i 2 - 1i\n2 + 1e-0i 4 + 0i\n", "1,0;2,0-1,0i\n2+1i;4\n"}) {
    CHECK(read_content(content) == Columns{1, {2, 1}, {2, -1}, 4});
  }
  CHECK(read_table("1 2\n3 4\n5 -6e-1j\n", {.square = false}) == Columns{1, 3, 5, 2, 4, {0, -0.6}});
}

TEST_CASE("a symmetric matrix's own first row and column are not taken for names") {
  CHECK(read_content("0 1 2\n1 2 3.5\n2 3.5 4\n") == Columns{0, 1, 2, 1, 2, 3.5, 2, 3.5, 4});
  check_refused(",2,3\n2,4,5\n3,5,6\n",
                "line 1: field 1, '', marks a missing value; if the table has names there, --size");
  check_refused("about 9,2,3\n2,4,5\n3,5,6\n", "line 1: field 1, 'about 9', is not a number");
  check_refused(",1,0,0\n1,2.5,1,0\n0,1,2,1\n0,0,1,2\n", "line 1: field 1, ''");
  check_refused("l,2\n2,1\n", "line 1: field 1, 'l', is not a number");
  check_refused("12'000;1'500;1'200\n1'500;300;20\n1'200;20;500\n", "line 1: field 1, '12'000'");
  check_refused("1,x,x\nx,1,0.5\nx,0.5,1\n", "line 1: field 2, 'x', is not a number");
  check_refused("k,a,b\nx,x,x\nx,2,1\nx,1,2\n", "line 2: field 1, 'x', is not a number");
}

TEST_CASE("a variable whose values are all missing is never left out") {
  for (const std::string mark : {"NA", "N/A", "#N/A", "#DIV/0!", "#NV", "-", ".", "?", "null", "NaN", ""}) {
    for (const std::string separator : {",", ";", "\t", " "}) {
      if (mark.empty() && separator == " ") continue;
      for (int form = 0; form < 18; ++form) {
        const int absent = form % 3, labels = form / 3 % 3;
        std::string table =
            form < 9 ? ""
                     : impl::concatenate(labels > 0 ? separator : "", "k", separator, "l", separator, "m\n");
        for (int i = 0; i < 3; ++i) {
          if (labels > 0) table += static_cast<char>((labels == 1 ? '0' : 'k') + i) + separator;
          for (int j = 0; j < 3; ++j)
            table += (i == absent || j == absent ? mark : i == j ? "2" : "0.5") + (j < 2 ? separator : "\n");
        }
        CAPTURE(table);
        CHECK_THROWS_AS(read_hermitian<Z>(*open_matrix(Scratch().write("a", table))), Error);
      }
    }
  }
}

TEST_CASE("a wrong table is refused with its cause and line") {
  check_refused("# nothing\n", "holds no numbers");
  check_refused("words\nalone\n", "line 2: field 1, 'alone', is not a number");
  check_refused("1,2\n\n2\n", "line 3: the row has 1 of 2 fields; -L or -U");
  check_refused("1,,2\n", "line 1: field 2, '', marks a missing value");
  check_refused("1,2\n2,#N/A\n", "line 2: field 2, '#N/A', marks a missing value");
  check_refused("#DIV/0!,2\n2,1\n", "line 1: field 1, '#DIV/0!', marks a missing value");
  check_refused("4,1,\n1,3,\n,,\n", "line 3: field 1 is empty, as are its row and a column");
  check_refused(",a,b\na,l,0.5\nb,0.5,2\n", "line 2: field 2, 'l', is not a number");
  check_refused(",a,b\na,4,2\nb,2,1\nTotal,6,3\n", "3 x 2, not square");
  check_refused("1 2\n3 1\n", "between (2, 1) = 3 and (1, 2) = 2");
  check_refused("x y\n1 2\n3 1\n", "without the text down to line 1: the matrix is not symmetric");
}

TEST_CASE("at most 101 lines stand above a table") {
  std::string titles;
  for (int k = 0; k < 100; ++k) titles += "A title\n";
  CHECK(read_content(titles + ",a,b\n7,1,2\n9,2,1\n") == Columns{1, 2, 2, 1});
  check_refused(titles + titles + "7\n", "line 104: this is not .npy or Matrix Market");
}

TEST_CASE("an ambiguous table is refused with the flag that settles it") {
  struct Case {
    std::string content, cause;
    TableOptions options;
    Columns expected;
  };
  const std::string marks = " may group thousands; give --decimal";
  for (const auto& [content, cause, options, expected] : std::vector<Case>{
           {"1;2\n2;1,234\n", "line 2: the mark in '1,234'" + marks, {.decimal = ','}, {1, 2, 2, 1.234}},
           {"1;2\n2;1,234\n", marks, {.decimal = '.'}, {1, 2, 2, 1234}},
           {"1.000;2\n2;7\n", "line 1: the mark in '1.000'" + marks, {.decimal = ','}, {1000, 2, 2, 7}},
           {"1.000;2\n2;7\n", marks, {.decimal = '.'}, {1, 2, 2, 7}},
           {"1.500\t2\n2\t1,25\n", "line 2: the mark in '1,25'", {.decimal = ','}, {1500, 2, 2, 1.25}},
           {"\"1,234,567.5\",2\n2,7\n", "--decimal reads grouped", {.decimal = '.'}, {1234567.5, 2, 2, 7}},
           {"2019,2020\n4,1\n1,3\n", "3 x 2, not square; --size", {.size = 2}, {4, 1, 1, 3}},
           {"id,a,b\n17,4,1\n12,1,3\n", "--size", {.size = 2}, {4, 1, 1, 3}},
           {",17,12\n17,4,1\n12,1,3\n", "--size", {.size = 2}, {4, 1, 1, 3}},
           {"f1 i1 4 0.5\nf1 i2 0.5 3\n", "--size", {.size = 2}, {4, 0.5, 0.5, 3}},
       }) {
    check_refused(content, cause);
    CAPTURE(content);
    CHECK(read_table(content, options) == expected);
  }
  const std::string triangle = "4,5\n1,5;3\n";
  check_refused_with({.triangle = Triangle::lower}, triangle, "--separator");
  CHECK(read_table(triangle, {.triangle = Triangle::lower, .separator = ';'}) == Columns{4.5, 1.5, 0, 3});
  check_refused_with({.decimal = ','}, "1.5;2\n2;1\n", "'1.5', is not a number");
  check_refused_with({.triangle = Triangle::lower, .decimal = '.'}, "5\n(1,234) 7\n",
                     "'(1,234)', is not a number");
}

TEST_CASE("a table that holds one triangle is read as that triangle") {
  const auto read = [](const std::string& content, Triangle triangle) {
    Columns a = read_table(content, {.triangle = triangle});
    REQUIRE(a.size() == 9);
    return triangle == Triangle::lower ? Columns{a[0], a[1], a[2], a[4], a[5], a[8]}
                                       : Columns{a[0], a[3], a[6], a[4], a[7], a[8]};
  };
  for (const char* content :
       {"4\n1 3\n0.5 0.25 2\n", "4,,\n1,3,\n0.5,0.25,2\n", "4 NA NA\n1 3 NA\n0.5 0.25 2\n",
        "Table 1\n4\n1 3\n0.5 0.25 2\n", ",a,b,c\na,4,,\nb,1,3,\nc,0.5,0.25,2\n",
        "a 4\nb 1 3\nc 0.5 0.25 2\n", ",0,1,2\n0,4,,\n1,1,3,\n2,0.5,0.25,2\n", "4;;\n1;3;\n0,5;0,25;2\n",
        "4\n1 3\n0.5 0.25+0j 2\n"}) {
    CAPTURE(content);
    CHECK(read(content, Triangle::lower) == Columns{4, 1, 0.5, 3, 0.25, 2});
    CHECK_THROWS_AS(read_table(content, {}), Error);
    CHECK_THROWS_AS(read_table(content, {.triangle = Triangle::upper}), Error);
  }
  for (const char* content :
       {"4 1 0.5\n3 0.25\n2\n", "4,1,0.5\n,3,0.25\n,,2\n", "4\t1\t0.5\n\t3\t0.25\n\t\t2\n",
        "4 1 0.5\n- 3 0.25\n- - 2\n", ",a,b,c\na,4,1,0.5\nb,,3,0.25\nc,,,2\n",
        "Title\na 4 1 0.5\nb 3 0.25\nc 2\n", "4 1 0.5\n3 (0.25,0)\n2\n",
        "\ta\tb\tc\na\t4\t1\t0.5\nb\t\t3\t0.25\nc\t\t\t2\n"}) {
    CAPTURE(content);
    CHECK(read(content, Triangle::upper) == Columns{4, 1, 0.5, 3, 0.25, 2});
    CHECK_THROWS_AS(read_table(content, {}), Error);
    CHECK_THROWS_AS(read_table(content, {.triangle = Triangle::lower}), Error);
  }
  check_refused_with({.triangle = Triangle::lower}, "4,,\nNA,3,\n1,2,2\n", "line 2: field 1, 'NA'");
  check_refused_with({.triangle = Triangle::upper}, "4,1,1\nNA,3,NA\nNA,NA,2\n", "line 2: field 3, 'NA'");
  check_refused_with({.triangle = Triangle::upper}, "4,1,1,1\n,3,1,1\n,,2,NA\n,,,5\n", "entry (3, 4)");
  check_refused_with({.triangle = Triangle::upper}, "4 1 1\n1 3\n1 2 2\n", "line 2: the row has 2 of 3");
  check_refused_with({.triangle = Triangle::lower}, "\ta\tb\n0\t\t5\n1\t5\t\n", "line 2: field 2, ''");
  // A table of distances that leaves out its diagonal is not a smaller matrix.
  check_refused_with({.triangle = Triangle::lower}, ",a,b,c\na,,,\nb,1,,\nc,2,3,\n", "line 2");
  check_refused_with({.triangle = Triangle::lower}, "  a b\nb 1\nc 2 3\n", "line 2");
}

TEST_CASE("eigenvalues and eigenvectors need not be square") {
  for (const char* content :
       {"0.5\n2\n", "0.5 2\n", "Values\n0.5 2\n", "index,eigenvalue\n7,0.5\n8,2\n", ",0\n0,0.5\n1,2\n",
        "name,value\na,0.5\nb,2\n", "\"x\"\n\"a\" 0.5\n\"b\" 2\n"}) {
    CAPTURE(content);
    CHECK(read_table(content, {.square = false}) == Columns{0.5, 2});
  }
  CHECK(read_table("0 1\n1 0\n0 0\n", {.square = false}) == Columns{0, 1, 0, 1, 0, 0});
}

TEST_CASE("the public tables give the results that come with them") {
  const std::optional<fs::path> data = find_data("tables");
  if (!data) return;
  const std::map<std::string, std::string> causes{
      {"x_brackets.csv", "line 1: field 2, '(1)', is not a number"},
      {"x_fractions.csv", "line 1: field 2, '1/2', is not a number"},
      {"x_na2.csv", "line 1: field 1, 'NA', marks a missing value"},
      {"x_na_first.csv", "line 2: field 1, 'NA', marks a missing value"},
      {"x_pd_empty_fields.tsv", "line 2: field 1 is empty"},
      {"x_r_cor_NA.csv", "line 2: field 3, 'NA', marks a missing value"},
      {"x_r_cor_NA_bare.txt", "line 1: field 2, 'NA', marks a missing value"},
      {"x_r_cor_NA_norow.csv", "line 2: field 2, 'NA', marks a missing value"},
      {"x_r_cov_NA_norow.csv", "line 2: field 1, 'NA', marks a missing value"},
      {"x_xl_dash.csv", "line 1: field 1, '-', marks a missing value"},
      {"x_xl_de_thousands.csv", "line 1: the mark in '12.000' may group thousands"},
  };
  int files = 0;
  for (const fs::path& path : fs::directory_iterator(*data)) {
    const std::string name = path.filename().string();
    if (name == "SOURCE.txt") continue;
    CAPTURE(name);
    ++files;
    if (name == "x_unicode_minus.csv") {
      CHECK(read_path(path) == Columns{2, -1, -1, -1, 1, 0, -1, 0, 1});
    } else if (name.starts_with("x_")) {
      const std::string message = refusal(path);
      CAPTURE(message);
      CHECK(message.find(causes.at(name)) != std::string::npos);
    } else {
      const Z above(1, name.find("cplx") == std::string::npos ? 0 : 1);
      CHECK(entries(read_hermitian<Z>(*open_matrix(path))) ==
            Columns{4, conj(above), 0.5, above, 3, 0.25, 0.5, 0.25, 2});
    }
  }
  CHECK(files >= 80);
}

}  // namespace
}  // namespace eig::test
