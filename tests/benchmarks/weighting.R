# Seconds for twang's scores, written to a file, and for bootstrap refits of nnet and mgcv.
arguments <- commandArgs(trailingOnly = TRUE)
people <- read.csv(arguments[1], stringsAsFactors = TRUE)
scores <- smoking ~ age + sex + race + education + poverty_ratio
seconds <- function(work) sum(system.time(work)[c("user.self", "sys.self")])

boosting <- seconds(fitted <- twang::mnps(scores, people, stop.method = "es.max", verbose = FALSE))
write.csv(data.frame(weight = twang::get.weights(fitted, "es.max")), arguments[2])

refit <- function(rows) {
  chances <- fitted(nnet::multinom(scores, rows, trace = FALSE))
  rows[c("first", "second")] <- qlogis(chances[, 1:2])
  spline <- mgcv::gam(death_5y ~ smoking + te(first, second), binomial, rows, method = "REML")
  sapply(levels(rows$smoking), \(arm) mean(predict(spline, transform(rows, smoking = arm), "response")))
}
refits <- as.integer(arguments[3])
set.seed(1)
splines <- seconds(for (k in seq_len(refits)) refit(people[sample(nrow(people), replace = TRUE), ]))
cat(boosting, splines / refits)
