# Writes four chains of predictions for the test rows, and prints the CPU seconds of sampling.
arguments <- commandArgs(trailingOnly = TRUE)
train <- read.csv(arguments[1])
test <- as.matrix(read.csv(arguments[2]))
numbers <- as.integer(arguments[4:6])  # warm-up, draws and thinning
set.seed(1)
seconds <- system.time(fit <- dbarts::bart(
  as.matrix(train[colnames(test)]), train$y, test, ntree = 200L, nskip = numbers[1],
  ndpost = numbers[2] * numbers[3], keepevery = numbers[3], nchain = 4L, nthread = 1L,
  keeptrainfits = FALSE, verbose = FALSE, combinechains = FALSE
))[["user.self"]]
write.csv(matrix(aperm(fit$yhat.test, c(2, 1, 3)), ncol = nrow(test)), arguments[3], row.names = FALSE)
cat(seconds, "\n")
