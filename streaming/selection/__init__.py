"""`--model auto`: the best model that speaks the language, can be had, hears correctly and keeps up here."""
