//! One thing for each split of a run.

/// There is always something to train on.
#[derive(Clone)]
pub struct Splits<T> {
    pub train: T,
    pub validation: Option<T>,
    pub test: Option<T>,
}

impl<T> Splits<T> {
    pub fn map<U>(&self, mut map: impl FnMut(&T) -> U) -> Splits<U> {
        Splits {
            train: map(&self.train),
            validation: self.validation.as_ref().map(&mut map),
            test: self.test.as_ref().map(map),
        }
    }

    pub fn try_map<U, E>(&self, mut map: impl FnMut(&T) -> Result<U, E>) -> Result<Splits<U>, E> {
        Ok(Splits {
            train: map(&self.train)?,
            validation: self.validation.as_ref().map(&mut map).transpose()?,
            test: self.test.as_ref().map(map).transpose()?,
        })
    }

    pub fn into_all(self) -> impl Iterator<Item = T> {
        std::iter::once(self.train).chain(self.validation).chain(self.test)
    }

    /// The split that tells the most about new pictures, with its name.
    pub fn most_telling(&self) -> (&'static str, &T) {
        match (&self.test, &self.validation) {
            (Some(test), _) => ("test", test),
            (_, Some(validation)) => ("validation", validation),
            _ => ("training", &self.train),
        }
    }
}
