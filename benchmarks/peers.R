# Time one call of an R peer: Rscript peers.R JOB FILE ROWS COLUMNS
# FILE holds the matrix as doubles, row by row. The last line printed is the CPU and the wall
# seconds of the call alone.
arguments <- commandArgs(trailingOnly = TRUE)
job <- arguments[1]
shape <- as.integer(arguments[3:4])
x <- matrix(readBin(arguments[2], "double", prod(shape)), shape[1], byrow = TRUE)
colnames(x) <- paste0("v", seq_len(ncol(x)))
set.seed(1)

call <- switch(job,
  matrix = {
    loadNamespace("noisysbmGGM")
    function() noisysbmGGM::main_noisySBM(x, alpha = 0.1, nbCores = 1, verbatim = FALSE)
  },
  table = {
    loadNamespace("noisysbmGGM")
    function() noisysbmGGM::main_noisySBM_GGM(x, alpha = 0.1, nbCores = 1, verbatim = FALSE)
  },
  beam = {
    loadNamespace("beam")
    function() {
      fit <- beam::beam(x, type = "conditional", verbose = FALSE)
      beam::beam.select(fit, thres = 0.1, method = "BH")
    }
  },
  {
    loadNamespace("SILGGM")
    function() SILGGM::SILGGM(x, method = job)
  }
)
timing <- system.time(call())
cat("\n", sum(timing[-3], na.rm = TRUE), timing[["elapsed"]], "\n")
