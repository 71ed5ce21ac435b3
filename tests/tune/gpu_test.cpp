#include "cli/command_test.hpp"
#include "tools/bench/suite.hpp"

namespace tilewright::test {
namespace {

using testing::HasSubstr;
using TuneOnGpu = CommandTest;

TEST_F(TuneOnGpu, ThePlanTakesWhatTheCommandStores) {
  setenv("XDG_STATE_HOME", folder.path().c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  const std::string suite =
      folder.write("suite.csv", std::string(bench::suite_header) + "\nx,bf16,k,k,1,48,2048,2048,none\n");
  const Finished first = run("tune " + suite);
  EXPECT_EQ(first.status, 0) << first.out << first.err;
  EXPECT_THAT(first.out, HasSubstr("1 rows tuned"));
  EXPECT_THAT(run("tune " + suite).out, HasSubstr("0 rows tuned, 1 already"));
  const std::string query = "gemm --random 48x2048x2048 --dtype bf16 --plan";
  EXPECT_THAT(run(query).out, HasSubstr("`tilewright tune` chose this launch"));
}

}  // namespace
}  // namespace tilewright::test
