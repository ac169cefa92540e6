# Prints ms per Gaussian sweep, ms per probit sweep, ns per predicted row and tree, and the RMSE.
arguments <- commandArgs(trailingOnly = TRUE)
train <- read.csv(arguments[1])
test <- read.csv(arguments[2])
sweeps <- as.integer(arguments[3])
columns <- paste0("x", 0:9)
set.seed(1)

sample_for <- function(y, sweeps) {
  control <- dbarts::dbartsControl(
    n.trees = 200L, n.chains = 1L, n.threads = 1L, n.thin = 5L, n.samples = sweeps %/% 10L,
    keepTrees = TRUE, keepTrainingFits = FALSE, updateState = FALSE
  )
  sampler <- dbarts::dbarts(as.matrix(train[columns]), y, control = control)
  seconds <- system.time(sampler$run(sweeps %/% 10L, sweeps %/% 10L))[["user.self"]]
  list(sampler = sampler, ms = 1000 * seconds / sweeps)
}

gaussian <- sample_for(train$y, sweeps)
probit <- sample_for(train$event, sweeps %/% 5L)
x <- as.matrix(test[columns])
seconds <- system.time(drawn <- gaussian$sampler$predict(x))[["user.self"]]
rmse <- sqrt(mean((rowMeans(drawn) - test$truth)^2))
cat(gaussian$ms, probit$ms, 1e9 * seconds / length(drawn) / 200, rmse, "\n")
